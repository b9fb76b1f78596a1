# An ensemble's mean plus its deviation
_target_: rlexp.exploration.ensembles.UpperConfidence
