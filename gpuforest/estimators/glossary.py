"""The parameters and attributes that several estimators share, as their docstrings give them."""

from gpuforest.docstrings import Glossary

documented = Glossary("""
n_estimators : int
    How many trees to grow.
criterion : {"squared_error", "friedman_mse", "poisson"}
    What a split reduces. The first two choose the same splits. "poisson" is for counts and rates: it takes no
    negative `y`, and makes no split that would predict 0 on one side.
max_depth : int or None
    The most splits from the root to a leaf. None sets no limit.
min_samples_split : int or float
    A node with fewer distinct rows is a leaf. A float is a share of the training rows.
min_samples_leaf : int or float
    The fewest distinct rows on each side of a split. A float is a share of the training rows.
min_weight_fraction_leaf : float
    The least share of a tree's weight on each side of a split, from 0 to 0.5.
max_features : {"sqrt", "log2"}, int, float or None
    How many features a node draws: a function of their number, a count, a share, or with None all.
    It draws more if none of those can split it.
max_leaf_nodes : int or None
    The most leaves of a tree, which then always makes the split that gains most. None sets no limit.
min_impurity_decrease : float
    What a split must gain: the drop in impurity, times the node's share of the tree's weight.
bootstrap : bool
    Whether each tree gets its own sample, drawn with replacement. Otherwise it gets every row once.
oob_score : bool or callable
    Whether `fit` predicts each training row by the trees that did not draw it, and scores that.
    A function ``(y_true, y_pred)`` replaces the default score. Needs `bootstrap`.
n_jobs : int or None
    Threads on the CPU. None and -1 use every allowed core, -2 all but one, and no number uses more.
random_state : int, numpy.random.RandomState or None
    The source of all draws. One integer gives the same trees on each device and at any `n_jobs`.
verbose : int
    Above 0, `fit` shows a progress bar on stderr.
warm_start : bool
    Whether `fit` keeps the trees that it has, and adds more up to `n_estimators`.
ccp_alpha : float
    The cost of a leaf. Each tree is pruned to the least sum of its impurity and these costs.
max_samples : int, float or None
    The draws in a tree's sample: a count, or a share of the rows. None draws as many as there are rows.
monotonic_cst : None
    Not supported; any other value is an error.
categorical_features : None
    Not supported; any other value is an error.
device : {"auto", "cpu", "cuda"}
    Where to fit and predict. "auto" takes a GPU for work that is large enough to gain from it.
max_bins : int
    The bins, 2 to 255, in which a feature is searched first. Cuts can still fall between any two values.
thresholds : float, array-like of shape (n_thresholds,) or None
    A row's class is the number of these above its response. None needs `labels` in `fit`.

X : array-like, sparse matrix or CuPy array of shape (n_rows, n_features)
    The features, with NaN for missing values. With a CuPy array, numeric results are CuPy arrays too.
y : array-like of shape (n_rows,) or (n_rows, n_outputs)
    The true responses or labels.
sample_weight : array-like of shape (n_rows,) or None
    Each row's weight. Rows of weight 0 take no part, and None weighs all alike.
labels : array-like of shape (n_rows,) or None
    Each row's class, where it is known. None leaves the classes to the forest.
quantiles : float or array-like of shape (n_levels,)
    The levels, from 0 to 1.
level : float
    The confidence level, above 0 and below 1.
debias : bool
    Whether to subtract the noise that a finite number of trees adds to the variance, down to the least
    variance that so many trees can tell from 0.

estimators_ : tuple of length n_estimators
    The trees, which are made when first asked for.
estimators_samples_ : list of ndarray
    The training rows that each tree drew, in rising order and with their repeats.
feature_importances_ : ndarray of shape (n_features,)
    Each feature's share of the drop in impurity, averaged over the trees.
frequency_importances_ : ndarray of shape (n_features,)
    The share of the splits that drew each feature and then chose it.
n_features_in_ : int
    The number of features at `fit`.
feature_names_in_ : ndarray of shape (n_features,)
    The names of the columns at `fit`, if they were text.
n_outputs_ : int
    The number of columns of `y`.
classes_ : ndarray of shape (n_classes,)
    The classes in rising order, which is that of the columns of `predict_proba`.
oob_score_ : float
    With `oob_score`, the score of the out-of-bag predictions.
oob_prediction_ : ndarray of shape (n_rows,) or (n_rows, n_outputs)
    With `oob_score`, each training row's mean by the trees that did not draw it; NaN if all did.
oob_decision_function_ : ndarray of shape (n_rows, n_classes)
    With `oob_score`, each training row's probabilities by the trees that did not draw it; NaN if all did.
""")
