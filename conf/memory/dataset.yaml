# Logged episodes, from a CSV file or a Minari data set, in place of play
_target_: rlexp.logs.dataset.DatasetMemory
