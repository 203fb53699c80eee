"""What can be known of a GPU run without a GPU: the device is faked, and errors are injected."""

import logging
import os
import subprocess
import sys
import weakref
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from tiny_seq2seq import WORDS, make_tiny
from training_runs import files, interrupted_after, job, toy_data
from transformers import AutoModelForSeq2SeqLM

from sumsift.models.decoding import BATCH_TOKENS, in_batches
from sumsift.models.seq2seq import folder
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.networks import device
from sumsift.networks.pretrained import load_model

DOCUMENTS = ["x" * length for length in range(10, 50)]


@pytest.fixture(scope="module")
def t5(tmp_path_factory):
    return str(make_tiny(tmp_path_factory.mktemp("tiny"), "t5", [WORDS]))


@pytest.fixture
def machine(monkeypatch, caplog):
    """One with an NVIDIA driver, in which PyTorch finds no GPU."""
    device.log_once.cache_clear()
    caplog.set_level(logging.INFO, "sumsift")
    for name in ("SUMSIFT_DEVICE", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(device.shutil, "which", lambda program: f"/usr/bin/{program}")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    return monkeypatch


@pytest.mark.parametrize(("cuda", "fix"), [("13.0", "update the driver"), (None, "a CUDA build")])
def test_a_gpu_that_cannot_be_used_gets_one_warning(machine, caplog, cuda, fix):
    machine.setattr(torch.version, "cuda", cuda)
    assert [device.choose_device(), device.choose_device()] == ["cpu", "cpu"]
    assert caplog.text.count(fix) == caplog.text.count("Device: cpu") == 1


@pytest.mark.parametrize(
    ("name", "value"), [("CUDA_VISIBLE_DEVICES", ""), ("SUMSIFT_DEVICE", "cpu")]
)
def test_a_gpu_that_is_left_out_on_purpose_gets_none(machine, caplog, name, value):
    machine.setenv(name, value)
    device.choose_device()
    assert caplog.messages == ["Device: cpu"]


def test_a_usable_gpu_is_named(machine, caplog):
    gpu = SimpleNamespace(name="Fake H100", total_memory=80 * 2**30)
    machine.setattr(device, "_has_cuda", lambda: True)
    machine.setattr(torch.cuda, "get_device_properties", lambda name: gpu)
    assert device.choose_device() == "cuda"
    assert caplog.messages == ["Device: cuda (Fake H100, 80 GiB)"]


def test_a_gpu_that_pytorch_has_no_code_for_is_passed_over(machine, caplog):
    def fails(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    machine.setattr(torch.cuda, "is_available", lambda: True)
    machine.setattr(torch.version, "cuda", "13.0")
    machine.setattr(torch, "ones", fails)
    assert device.choose_device() == "cpu"
    assert "too old for CUDA 13.0" in caplog.text


def test_apples_gpu_is_chosen_where_there_is_one(machine):
    machine.setattr(torch.backends.mps, "is_available", lambda: True)
    assert device.choose_device() == "mps"


def test_no_kernel_comes_from_the_hub_whatever_the_environment_says(t5, monkeypatch):
    monkeypatch.setenv("USE_HUB_KERNELS", "1")
    assert AutoModelForSeq2SeqLM.from_pretrained(t5).use_kernels
    assert not load_model(AutoModelForSeq2SeqLM, t5).use_kernels


@pytest.mark.slow
def test_pytorch_compiles_no_kernel_of_its_own():
    code = "import sumsift, torch._native.common_utils as c; assert c.check_native_jit_disabled()"
    environment = {k: v for k, v in os.environ.items() if k != "TORCH_DISABLE_NATIVE_JIT"}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)


def test_t5s_position_bias_is_contiguous_off_the_cpu(t5):
    attention = folder.load(t5)[0].encoder.block[0].layer[0].SelfAttention.to("meta")
    bias = attention.compute_bias(5, 7)
    assert (bias.shape, bias.is_contiguous()) == ((1, 2, 5, 7), True)


def test_decoding_leaves_out_cudnns_attention():
    assert in_batches(["a"], list, lambda batch: [torch.backends.cuda.cudnn_sdp_enabled()]) == [
        False
    ]
    assert torch.backends.cuda.cudnn_sdp_enabled()


def test_batches_are_sized_by_tokens_and_beams():
    documents = ["x" * (BATCH_TOKENS // 8)] * 4 + ["x"] * 16
    sizes = in_batches(documents, list, lambda batch: [len(batch)] * len(batch), beams=4)
    assert sizes == [2] * 4 + [16] * 16


def test_a_batch_is_halved_when_memory_runs_out_and_that_memory_is_freed():
    tried, held = [], []

    def write(batch):
        assert not any(reference() is not None for reference in held)
        activations = torch.zeros(1)
        held.append(weakref.ref(activations))
        tried.append(len(batch))
        if sum(map(len, batch)) > 200:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
        return list(map(len, batch))

    assert in_batches(DOCUMENTS, list, write) == list(map(len, DOCUMENTS))
    assert tried[:4] == [16, 8, 4, 4]


@pytest.mark.parametrize(("message", "calls"), [("CUDA out of memory.", 5), ("another fault", 1)])
@pytest.mark.slow
def test_an_error_that_halving_cannot_fix_is_raised(message, calls):
    tried = []

    def write(batch):
        tried.append(len(batch))
        raise RuntimeError(message)

    with pytest.raises(RuntimeError, match=message):
        in_batches(DOCUMENTS, list, write)
    assert len(tried) == calls


def test_a_run_does_not_resume_in_another_precision(tmp_path, t5, monkeypatch):
    def train(name, has_bf16):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bf16})
        data = replace(toy_data(tmp_path), validation=[])
        return Seq2Seq(pretrained=t5, steps=3).train(job(tmp_path / name, data))

    assert train("bf16", has_bf16=True)["precision"] == "bf16"
    whole = train("whole", has_bf16=False)
    with interrupted_after(2):
        train("moved", has_bf16=True)
    assert train("moved", has_bf16=False) == whole
    assert whole["precision"] == "fp32"
    assert files(tmp_path / "moved") == files(tmp_path / "whole")
