"""Convert what other tools record into Pipelore's pipelines, metrics and profiles.

outlines      an estimator as a tree of calls
from_objects  reads an outline from a live estimator
from_text     reads an outline from a repr or a log
trees         turns an outline into a composition's tree
inputs        works out which columns that tree was given
estimators    turns an outline into a runnable or a foreign pipeline
boosters      reads the boosters that MLflow's autologging records
parameters    sets logged parameters on an outline
logged        decides what a name and its logged parameters stand for
metrics       recognises metric names and their directions
qualities     converts meta-features
"""
