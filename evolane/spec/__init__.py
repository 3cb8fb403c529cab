"""Specs: what a run or an encoder job should do, checked before any work starts."""
