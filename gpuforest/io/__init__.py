"""Users' tables: reading, checking and writing them."""

from gpuforest.io.doses import DoseResponses, compounds_of, limits_of, read_ccle
from gpuforest.io.drug_tables import (
    read_cmax,
    read_dose_limits,
    read_drug_names,
    read_smiles,
    read_targets,
    read_thresholds,
)
from gpuforest.io.features import read_features
from gpuforest.io.files.numbers import number_column
from gpuforest.io.frames import TableError
from gpuforest.io.gene_lists import read_gene_map, read_gene_names
from gpuforest.io.joining import join_features, join_responses
from gpuforest.io.matching.names import find_column
from gpuforest.io.options import ReadOptions
from gpuforest.io.plain_tables import read_table, read_text_table
from gpuforest.io.plates import read_plates
from gpuforest.io.plausibility import check_direction, response_warnings
from gpuforest.io.responses import read_responses, read_screen
from gpuforest.io.sample_tables import read_id_map, read_labels, read_samples, read_split
from gpuforest.io.writing import write_table

__all__ = [
    "DoseResponses",
    "ReadOptions",
    "TableError",
    "check_direction",
    "compounds_of",
    "find_column",
    "join_features",
    "join_responses",
    "limits_of",
    "number_column",
    "read_ccle",
    "read_cmax",
    "read_dose_limits",
    "read_drug_names",
    "read_features",
    "read_gene_map",
    "read_gene_names",
    "read_id_map",
    "read_labels",
    "read_plates",
    "read_responses",
    "read_samples",
    "read_screen",
    "read_smiles",
    "read_split",
    "read_table",
    "read_targets",
    "read_text_table",
    "read_thresholds",
    "response_warnings",
    "write_table",
]
