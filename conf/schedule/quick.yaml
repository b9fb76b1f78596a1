# A few seconds, to see that a setup runs
heatup: 100
train: 600
test_every: null
test_episodes: 2
test_max_steps: 500
