"""The kernels for the GPU, compiled by `cupyx.jit`. Importing this needs CuPy, but does not start CUDA."""

import cupy as xp

from gpuforest.kernels.cuda.binning import cut_columns, encode_columns, transpose
from gpuforest.kernels.cuda.compiler import cache_folder
from gpuforest.kernels.cuda.copying import download, upload
from gpuforest.kernels.cuda.growing import batch_budget, bytes_per_tree, grow
from gpuforest.kernels.cuda.leaf_means import average
from gpuforest.kernels.cuda.paths import sum_paths
from gpuforest.kernels.cuda.quantiles import place_members, select_quantiles
from gpuforest.kernels.cuda.routing import pack_nodes, route
from gpuforest.kernels.cuda.runtime import check_gpu, free_memory, gpu_name, gpu_number
from gpuforest.kernels.cuda.sorting import sort_columns
from gpuforest.kernels.cuda.weights import find_quantiles, spread_weights

__all__ = [
    "average",
    "batch_budget",
    "bytes_per_tree",
    "cache_folder",
    "check_gpu",
    "cut_columns",
    "download",
    "encode_columns",
    "find_quantiles",
    "free_memory",
    "gpu_name",
    "gpu_number",
    "grow",
    "pack_nodes",
    "place_members",
    "route",
    "select_quantiles",
    "sort_columns",
    "spread_weights",
    "sum_paths",
    "transpose",
    "upload",
    "xp",
]
