"""Code that a GPU's first check does not run could give wrong results unnoticed."""

from gpuforest.engine.devices import choose_device
from gpuforest.engine.placement.device_agreement import compare_devices
from gpuforest.engine.placement.first_use_forests import first_use_comparisons
from tests.support.stand_in.branches import branches_not_taken, forget_branches

PARTLY_RUN = {"_pack_nodes"}  # a node that does not fit its fields needs over 65,535 features or nodes


def test_the_check_takes_every_branch_of_the_kernels(stand_in):
    gpu = choose_device("cuda")
    stand_in.reset_counts()
    forget_branches()
    assert not [finding for finding in compare_devices(first_use_comparisons(), gpu) if finding.fault]
    missed = branches_not_taken(stand_in.launches)
    assert {branch.function for branch in missed} == PARTLY_RUN, missed
