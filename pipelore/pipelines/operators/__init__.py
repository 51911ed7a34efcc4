"""The steps that a pipeline can name. Every `@operator` function in this folder is registered.

operator     the `Operator` class and its decorator
preparation  cleaning, encoding and scaling
features     feature generation
text         n-grams, and the models that read them
embeddings   text and pictures through a pretrained encoder
selection    feature selection
models       the last step of a pipeline
libraries/   the libraries' own classes, from allow-lists, for pipelines that users bring
plugins      what other installed packages offer

An operator's name and parameters make pipeline ids, so they are never renamed.
"""
