import torch
from harness_plugins import memory

COUNT = 1_500_000


def test_a_block_is_reused_only_after_its_last_view_is_gone(monkeypatch):
    monkeypatch.setattr(memory, "_free", memory.deque())
    view = memory.allocate(torch.ones(1), COUNT).fill_(1).view(2, -1)[0].detach()
    address = view.data_ptr()
    other = memory.allocate(view, COUNT).fill_(2)
    assert view.max() == 1
    del view
    assert memory.allocate(other, COUNT).data_ptr() == address


def test_kept_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(memory, "KEPT_BYTES", 10 * COUNT)
    monkeypatch.setattr(memory, "_free", memory.deque())
    [memory.allocate(torch.ones(1), COUNT) for _ in range(5)]
    assert len(memory._free) == 2


def test_outgrown_blocks_are_dropped(monkeypatch):
    monkeypatch.setattr(memory, "_free", memory.deque())
    for factor in (1, 2, 3):
        memory.allocate(torch.ones(1), factor * COUNT)
    assert len(memory._free) == 1
