"""Parquet files, with pyarrow as their writer and as the judge of their values."""
