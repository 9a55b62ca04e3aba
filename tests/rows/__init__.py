"""The stage that makes batches from rows: fields, batching, shuffling and resume."""
