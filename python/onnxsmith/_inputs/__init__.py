"""Texts, sounds and pictures, as the tensors that a model's own tokenizer or processor would make of them."""
