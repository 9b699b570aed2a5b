"""Without Batsim, the engine, the codec and the emulator give what real Batsim gave."""

import pytest
from under_batsim import scenarios

pytestmark = pytest.mark.usefixtures("scenario_inputs")


@pytest.mark.parametrize("name", scenarios.POLICIES | scenarios.RIVALS)
def test_the_embedded_engine_gives_batsims_run(name, monkeypatch):
    assert scenarios.run(name, "embedded", monkeypatch) == scenarios.recording(name)


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize("name", scenarios.POLICIES)
def test_the_codec_on_the_emulator_gives_batsims_run(name, monkeypatch):
    assert scenarios.run(name, "batsim", monkeypatch) == scenarios.recording(name)


def test_the_recordings_hold_requeues_and_every_kind_of_event():
    assert all(scenarios.recording(name)["interrupted"] for name in ("outages", "external-events"))
    messages = [each for name in scenarios.RIVALS for each in scenarios.recording(name)["messages"]]
    assert {event[1] for _, events in messages for event in events} == {
        *("SIMULATION_BEGINS", "SIMULATION_ENDS", "NOTIFY", "REQUESTED_CALL", "ANSWER"),
        *("JOB_SUBMITTED", "JOB_COMPLETED", "JOB_KILLED", "RESOURCE_STATE_CHANGED"),
    }
