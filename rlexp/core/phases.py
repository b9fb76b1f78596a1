from enum import StrEnum


class RunPhase(StrEnum):
    HEATUP = "heatup"  # random legal actions, stored but not learned from
    TRAIN = "train"
    TEST = "test"  # separate environments; nothing is stored or learned
