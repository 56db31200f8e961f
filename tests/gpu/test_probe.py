"""The check that a GPU can run a kernel. The faults are staged, and need no GPU."""

from pathlib import Path

import pytest
import torch

from egnas import InputError
from egnas.backends import devices
from egnas.backends.torch import probe
from egnas.backends.torch.kernels.launch import Kernel

FAULTY_PROBE = str(Path(__file__).with_name("faulty_probe.py"))


@pytest.fixture(autouse=True)
def nothing_remembered():
    devices._check_kernels.cache_clear()
    yield
    devices._check_kernels.cache_clear()


@pytest.fixture
def check_two_gpus(monkeypatch):
    def check(*arguments):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
        monkeypatch.setattr(torch.cuda, "_lazy_init", lambda: pytest.fail("it opened a GPU"))
        monkeypatch.setattr(devices, "PROBE", arguments)
        devices.check_device("cuda")

    return check


def test_a_sound_device_passes_and_is_tried_once(device, monkeypatch):
    devices._check_kernels(device)
    monkeypatch.setattr(devices, "PROBE", ("-c", "raise SystemExit(1)"))
    devices._check_kernels(device)
    with pytest.raises(InputError, match="status 1"):
        devices._check_kernels("cuda:99")


def test_a_card_that_pytorch_cannot_open_is_refused(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 100)
    with pytest.raises(InputError, match=r"^cuda:99 cannot run .*Error: .*--device cpu$"):
        devices.check_device("cuda:99")


@pytest.mark.parametrize(
    "fault, interprets, message",
    [
        ("no_compiler", "1", "cuda:0 .* needs a C compiler"),
        ("no_headers", "1", "cuda:0 .* needs Python's headers"),
        ("old_card", "0", "cuda:0 .* does not support the card"),
        ("second_is_unsupported", "1", r"cuda:1 .* does not support .*on the device\)"),
        ("crash", "1", "cuda:0 .* status -9"),
    ],
)
def test_the_card_and_the_cause_are_named(
    check_two_gpus, monkeypatch, tmp_path, fault, interprets, message
):
    monkeypatch.setenv("TRITON_INTERPRET", interprets)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    with pytest.raises(InputError, match=f"^{message}.*--device cpu.*CUDA_VISIBLE_DEVICES$"):
        check_two_gpus(FAULTY_PROBE, fault)


def test_an_old_driver_is_named(check_two_gpus):
    code = "raise RuntimeError('The NVIDIA driver on your system is too old (found version 11040)')"
    with pytest.raises(InputError, match=r"update it .*found version 11040.*--device cpu"):
        check_two_gpus("-c", code)


def test_a_hanging_driver_is_not_waited_for(check_two_gpus, monkeypatch):
    monkeypatch.setattr(devices, "PROBE_SECONDS", 0.2)
    with pytest.raises(InputError, match=r"did not end within 0\.2 s.*--device cpu"):
        check_two_gpus("-c", "import time; time.sleep(60)")


def test_a_kernel_that_does_nothing_fails(device, monkeypatch, capsys):
    monkeypatch.setattr(Kernel, "__call__", lambda *_, **__: None)
    assert probe.main([device]) == 1
    assert "wrong values" in capsys.readouterr().out


@pytest.mark.parametrize(
    "shortage",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB"),
        RuntimeError("Triton Error [CUDA]: out of memory"),
    ],
)
def test_a_full_card_passes(device, monkeypatch, shortage):
    def full(*_, **__):
        raise shortage

    monkeypatch.setattr(Kernel, "__call__", full)
    assert probe.main([device]) == 0
