# Buys about five of CUBE's twenty features, and classifies nearly as well as with all
defaults:
  - acquisition_table
  - override /environment: cube
  - _self_

agent:
  foresight: 0.45
schedule:
  train: 1.5M
expect:
  accuracy: 0.875
  return: -0.56
