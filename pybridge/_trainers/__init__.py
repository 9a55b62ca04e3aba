"""What the loader must know of Lightning, Hugging Face's Trainer and Accelerate."""
