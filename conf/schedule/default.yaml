# 100,000 steps with ten test periods: `rlexp list schedule`
{}
