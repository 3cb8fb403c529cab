"""What the evolver and the rl service share: admission, champions, stop rules, the ending."""
