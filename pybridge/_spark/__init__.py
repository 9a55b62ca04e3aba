"""Has a Spark session write a DataFrame. PySpark is the caller's, and is never imported here."""
