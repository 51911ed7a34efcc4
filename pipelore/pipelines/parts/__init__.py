"""The scikit-learn estimators that operators are made of.

Frames pass from step to step, and a column's dtype says what it is: floats are numbers, and the
rest are categories, dates and text. Changing what a part computes changes what stored outcomes
mean, so raise the revision of each operator that uses it. Saved models name these modules,
classes and attributes, so they are never renamed or moved.

frames, adapters, fitting, magnitudes        a pipeline's first and last steps, and fitting it
restoring, filling, written, fit_arguments   the steps around a user's estimator, and fitting it
cleaning, encoding, text, scaling            preparation
pictures                                     reading pictures, and their statistics
embeddings                                   text and pictures through a pretrained encoder
generation, relevance, sampled               feature generation and selection
learner, margins                             the learners' base class, and calibration
boosting, forests, linear, kernel            the learners
packed_trees                                 a forest as it is saved
network, periodic_network                    those that are neural networks
tokens, ngrams, text_statistics              text as sparse n-grams, and as counts and similarities
ngram_models, dual, score_calibration        the learners for n-grams, their solver and calibration
ngram_scores                                 stacking on those learners
trend, doubt                                 detrending the target, and down-weighting wrong labels
"""
