"""What a batch is made of: ``Batch``, ``Ragged``, dtypes and strings. It never imports JPype."""
