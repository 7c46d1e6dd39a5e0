"""Alzheimer's MRI papers, reproduced on Keras."""
