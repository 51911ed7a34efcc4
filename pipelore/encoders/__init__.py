"""Pretrained networks that turn a text or a picture into a vector, through ONNX.

An encoder reads no label, so each distinct value is encoded once for all folds, trials and runs.
Saved models pickle the encoders and their weights, so those classes are never renamed or moved.

registry           the encoders by name, with their pinned weights
encoder            the base class, which encodes through the cache
sentences, images  the two kinds of encoder
weights            downloading weights, or taking them from a saved model
conversion         exporting an image backbone to ONNX, the only use of torch
cache              the vectors that have been computed, on disk
"""
