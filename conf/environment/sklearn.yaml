# Costly features of a data set that scikit-learn ships (extra: sklearn)
_target_: rlexp.domains.acquisition.sources.Bundled
