"""Each benchmark times evolane beside a peer, in the same run. See docs/benchmarks.md."""
