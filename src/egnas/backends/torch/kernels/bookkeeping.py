"""What the host would do before and after an epoch, each as a kernel of one program."""

import triton.language as tl

from egnas.backends.torch.kernels.dropout import mix
from egnas.backends.torch.kernels.launch import Kernel, Pointer
from egnas.backends.torch.kernels.updates import MEAN_DECAY, SQUARE_DECAY, decayed

# Positions in a training's record, and in its limits. Both are float64.
STATUS, EPOCHS, BEST_EPOCH, SCORE, LOSS, MERIT, RECORD, PROGRESSED_AT, IS_BEST = (
    tl.constexpr(position) for position in range(9)
)
LAST_EPOCH, SETTLED, PATIENCE, HURDLE_EPOCH, HURDLE_MERIT, LARGEST = (
    tl.constexpr(position) for position in range(6)
)
RUNNING, FINISHED, DIVERGED = (tl.constexpr(status) for status in range(3))
CRC_BITS = tl.constexpr(32)


@Kernel
def tick(
    counter: Pointer,
    seed: Pointer,
    checksums: Pointer,
    masks: Pointer,
    places: int,
    step: Pointer,
    learning_rate: float,
    warm_up: int,
) -> None:
    """Count the epoch, and set its masks' keys and Adam's step.

    A key comes from a CRC, in which each bit of the starting value flips a fixed pattern. So a row
    of `checksums` has a place's 32 patterns, and then its CRC from zero.
    """
    epoch = tl.load(counter) + 1
    mean_share, square_share = tl.load(step + 1), tl.load(step + 2)
    tl.debug_barrier()
    tl.store(counter, epoch)
    tl.store(step, learning_rate * tl.minimum(epoch.to(tl.float32) / (warm_up + 1), 1.0))
    tl.store(step + 1, decayed(mean_share, 1.0, MEAN_DECAY))
    tl.store(step + 2, decayed(square_share, 1.0, SQUARE_DECAY))

    bit = tl.arange(0, CRC_BITS)
    is_set = ((mix(tl.load(seed) + epoch).to(tl.int64) >> bit) & 1) != 0
    place = 0
    while place < places:
        row = checksums + place * (CRC_BITS + 1)
        checksum = tl.xor_sum(tl.load(row + bit, is_set, 0), 0) ^ tl.load(row + CRC_BITS)
        tl.store(masks + 2 * place, mix(checksum).to(tl.int64))
        place += 1


@Kernel
def judge(
    record: Pointer,
    limits: Pointer,
    largest_logit: Pointer,
    score_at: Pointer,
    loss_at: Pointer,
    blind_loss: float,
    score_weight: float,
    is_steady: int,
) -> None:
    """Follow the rules of the host's `selection` and the stops of its `epochs`.

    Once a training has ended, further epochs change nothing, so the host may notice late.
    """
    was_running, epoch = tl.load(record + STATUS) == RUNNING, tl.load(record + EPOCHS) + 1
    is_sound = was_running & (tl.load(largest_logit) < tl.load(limits + LARGEST))
    score, loss = tl.load(score_at), tl.load(loss_at)
    merit = tl.where(is_steady != 0, score_weight * score - loss / blind_loss, 0.0)
    measure = tl.where(is_steady != 0, merit, -loss)

    is_afresh = (epoch == 1) | (epoch == tl.load(limits + SETTLED))
    progressed = is_sound & (is_afresh | (measure > tl.load(record + RECORD)))
    is_best = progressed & (is_afresh | (is_steady != 0) | (score >= tl.load(record + SCORE)))
    progressed_at = tl.where(progressed, epoch, tl.load(record + PROGRESSED_AT))
    best_merit = tl.where(is_best, merit, tl.load(record + MERIT))

    ends = (epoch == tl.load(limits + LAST_EPOCH)) | (
        epoch - progressed_at >= tl.load(limits + PATIENCE)
    )
    ends |= (epoch == tl.load(limits + HURDLE_EPOCH)) & (
        best_merit < tl.load(limits + HURDLE_MERIT)
    )
    status = tl.where(is_sound, tl.where(ends, FINISHED, RUNNING), DIVERGED)
    tl.debug_barrier()
    tl.store(record + STATUS, status.to(tl.float64), was_running)
    tl.store(record + EPOCHS, epoch, was_running)
    tl.store(record + RECORD, measure, progressed)
    tl.store(record + PROGRESSED_AT, epoch, progressed)
    tl.store(record + BEST_EPOCH, epoch, is_best)
    tl.store(record + SCORE, score, is_best)
    tl.store(record + LOSS, loss, is_best)
    tl.store(record + MERIT, merit, is_best)
    tl.store(record + IS_BEST, is_best.to(tl.float64))
