# Costly features of your own table: give environment.path, .label and .costs
_target_: rlexp.domains.acquisition.sources.OwnTable
