# A bag of words cannot tell the need that a quest states from the one that it denies
defaults: [home_lstm_dqn, _self_]

agent:
  text_encoder: words
expect:
  success: 0.45
  return: 0.3
