# Diagnoses breast cancer from a few of thirty measurements (extra: sklearn)
defaults:
  - acquisition_table
  - override /environment: sklearn
  - _self_

expect:
  accuracy: 0.92
