def warm_up(tasks):
    pass
