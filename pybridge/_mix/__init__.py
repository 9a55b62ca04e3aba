"""``Mix``: batches from several loaders, in fixed proportions."""
