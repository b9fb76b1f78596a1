# Which tests to order, on your own table: give environment.path, .label and .costs
defaults:
  - override /environment: table
  - override /agent: acquisition
  - _self_

memory:
  capacity: 50k
exploration:
  epsilon: {start: 1, end: 0.1, over: 0.3}
schedule:
  train: 400k
  test_every: 100k
