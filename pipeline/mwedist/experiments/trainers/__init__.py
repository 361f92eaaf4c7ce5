"""Trainers of the pretrained models."""
