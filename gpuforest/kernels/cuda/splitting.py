"""The kernel that splits one level: a block for each node."""

from cupyx import jit

from gpuforest.kernels.cuda import batch
from gpuforest.kernels.cuda import nodes as fields
from gpuforest.kernels.cuda.block import block_max, block_sums
from gpuforest.kernels.cuda.histograms import CUTS, HISTOGRAM_SIZE, add_scores, fill_histograms, own_best_cut
from gpuforest.kernels.cuda.quantize import STAKE, quantize_channels, quantize_weights
from gpuforest.kernels.cuda.runtime import rawkernel
from gpuforest.kernels.layout import Array
from gpuforest.kernels.rules import draws, fixed_point, splits
from gpuforest.kernels.rules.bins import MISSING
from gpuforest.kernels.rules.scalars import INFINITY, float32, float64, int32, int64, uint32, uint64
from gpuforest.kernels.rules.scores import QUADRATIC, partner_of


def _choose_cut_kernel(max_slots: int) -> rawkernel:
    """A kernel that sums `max_slots` features in each pass over a node's rows."""

    @rawkernel
    def choose_cut(
        queue: Array,
        nodes: Array,
        plans: Array,
        floors: Array,
        factors: Array,
        codes: Array,
        by_row: bool,
        channels: Array,
        n_quadratic: int,
        row_weights: Array,
        members: Array,
        kind: int,
        lanes: Array,
        all_notes: Array,
    ) -> None:
        """Set the node's FEATURE, or -1, and leave the cut in LAST_LEFT."""
        histograms = jit.shared_memory(uint32, max_slots * HISTOGRAM_SIZE)
        scores = jit.shared_memory(float32, max_slots * CUTS)
        columns = jit.shared_memory(int64, max_slots)
        shared = jit.shared_memory(float64, 32)
        thread = int32(jit.threadIdx.x)
        node = nodes[queue[jit.blockIdx.x]]
        tree = node[fields.TREE]
        plan = plans[tree]
        row_weight = row_weights[plan[batch.WEIGHTING]]
        notes = all_notes[node[fields.START] >> 1]  # its own, because a node that splits has two members
        n_rows = int32(node[fields.N_MEMBERS])
        n_features = int32(plan[batch.N_FEATURES])
        max_features = int32(plan[batch.MAX_FEATURES])
        key = draws.feature_key(uint64(node[fields.KEY]))

        scale, weight = quantize_weights(node, members, row_weight, lanes, shared)
        top_stake = quantize_channels(
            node,
            members,
            row_weight,
            scale,
            channels[plan[batch.VERSION]],
            n_quadratic,
            factors[tree],
            lanes,
            notes,
            shared,
        )
        shift = fixed_point.narrowing_shift(weight)
        w_total = int32(weight >> int64(shift))
        least_weight = splits.least_side_weight(floors[tree, batch.MIN_LEAF_WEIGHT], scale, shift)

        best = splits.FORBIDDEN  # of this thread's cuts
        best_rank = int64(0)
        top = float64(splits.FORBIDDEN)  # of the block's
        drawn = int32(0)
        while top_stake > 0 and (drawn < max_features or (top < 0 and drawn < n_features)):
            n_slots = max(min(max_features - drawn, max_slots), 1)
            if thread < n_slots:
                feature = draws.draw_feature(key, drawn + thread, n_features, plan[batch.LOW_BITS])
                columns[thread] = _column_of(plan, feature, by_row)
            first = True
            for channel in range(int32(len(notes))):
                partner = partner_of(channel, kind)
                share = fixed_point.channel_share(max(notes[channel, STAKE], notes[partner, STAKE]), top_stake)
                if channel == 0 or share > 0:
                    step = _row_step(plan, by_row)
                    fill_histograms(histograms, columns, n_slots, codes, step, node, members, lanes, channel, shift)
                if share > 0 and partner <= channel:
                    own = int64(QUADRATIC) if channel < n_quadratic else kind
                    add_scores(scores, histograms, n_slots, n_rows, w_total, notes, shift, channel, own, share, first)
                    first = False
            min_leaf = int32(plan[batch.MIN_LEAF])
            score, place = own_best_cut(scores, histograms, n_slots, n_rows, min_leaf, w_total, least_weight)
            if score > best:
                best = score
                best_rank = int64(drawn) * CUTS + int64(place)
            drawn += n_slots
            if drawn >= max_features:
                top = block_max(best, shared)

        rank = int64(-block_max(-float64(best_rank) if float64(best) == top else -INFINITY, shared))
        if thread == 0:
            node[fields.FEATURE] = int64(-1)
            if top >= 0 and splits.gain_of(top, w_total, top_stake, scale, shift) >= floors[tree, batch.MIN_GAIN]:
                node[fields.FEATURE] = int64(draws.draw_feature(key, rank // CUTS, n_features, plan[batch.LOW_BITS]))
                node[fields.LAST_LEFT] = rank % CUTS

    return choose_cut


choose_small_cuts = _choose_cut_kernel(1)
choose_large_cuts = _choose_cut_kernel(6)  # fills the 48 KB of shared memory that every GPU has


def _row_step(plan: Array, by_row: bool) -> int:
    return plan[batch.N_FEATURES] if by_row else int64(1)


def _column_of(plan: Array, feature: int, by_row: bool) -> int:
    """A row's code for this feature is at `column + row * row_step`."""
    start = int64(feature) if by_row else int64(feature) * plan[batch.N_ROWS]
    return plan[batch.FIRST_CODE] + start - plan[batch.FIRST_ROW] * _row_step(plan, by_row)


@rawkernel
def split_nodes(
    queue: Array,
    nodes: Array,
    plans: Array,
    codes: Array,
    by_row: bool,
    members: Array,
    spare: Array,
    next_queues: Array,
    counters: Array,
) -> None:
    """Move each left child's members to the front, keeping their order, and make both children."""
    shared = jit.shared_memory(float64, 32)
    node = nodes[queue[jit.blockIdx.x]]
    if node[fields.FEATURE] < 0:
        return
    thread = int64(jit.threadIdx.x)
    threads = int64(jit.blockDim.x)
    plan = plans[node[fields.TREE]]
    column = _column_of(plan, node[fields.FEATURE], by_row)
    cut = int32(node[fields.LAST_LEFT])
    start = node[fields.START]
    n_rows = node[fields.N_MEMBERS]

    n_left = int64(0)
    first_right = int32(MISSING)
    highest = int32(0)
    for done in range(int64(0), n_rows, threads):
        i = start + min(done + thread, n_rows - 1)  # spare threads read the last member, and write nothing
        row = members[i, 0]
        count = members[i, 1]
        code = int32(codes[column + int64(row) * _row_step(plan, by_row)])
        highest = max(highest, code)
        if code > (cut & MISSING):
            first_right = min(first_right, code)
        goes_left = done + thread < n_rows and splits.code_goes_left(code, cut)
        before, total = block_sums(int64(goes_left), shared)  # its barrier parts the reads from the writes
        if goes_left:
            members[start + n_left + before, 0] = row
            members[start + n_left + before, 1] = count
        elif done + thread < n_rows:
            spare[i - n_left - before, 0] = row
            spare[i - n_left - before, 1] = count
        n_left += total
    first_right = int32(-block_max(-first_right, shared))
    saw_missing = block_max(highest, shared) == MISSING
    for i in range(start + thread, start + n_rows - n_left, threads):
        members[i + n_left, 0] = spare[i, 0]
        members[i + n_left, 1] = spare[i, 1]

    if thread == 0:
        left = int64(jit.atomic_add(counters, fields.N_NODES, 2))
        node[fields.LEFT] = left
        node[fields.LAST_LEFT] = int64(cut & MISSING)
        node[fields.FIRST_RIGHT] = int64(first_right)
        node[fields.MISSING_GOES_LEFT] = int64(splits.missing_goes_left(cut, saw_missing, n_left, n_rows))
        for side in range(2):
            child = left + int64(side)
            size = n_rows - n_left if side else n_left
            key = draws.child_key(uint64(node[fields.KEY]), side)
            fields.fill_node(nodes[child], node[fields.TREE], start + side * n_left, size, node[fields.DEPTH] + 1, key)
            fields.enqueue(child, nodes[child], plan, next_queues, counters)
