"""Find what is wrong or suspect in a task's data, and report it as `findings`.

- `inspection`: `inspect`, the entry point, runs the checks on a `sample`. Add a new one there.
- `leaks`: target leakage.
- `contents`: identifiers, duplicates, missing values and class imbalance.
- `drift`: change over time or since training, by the histograms of `spread`. `calendar` excuses
  the columns that must change.
- `dependence`: whether entities (`keys`) or time order (`timelines`) make random folds
  optimistic, as measured with the quick model of `probe`.
- `comparison`: how the rows of `--test` differ from the training rows (`later_rows`,
  `new_entities`), and which folds imitate that.
- `labels`: probable label errors, from a run's out-of-fold predictions.
"""
