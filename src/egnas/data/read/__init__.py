"""Readers: each turns one kind of input into a `RawGraph`, or into tables on the way there."""
