import numpy as np
import pandas as pd
import pytest

from clearcast.config import Site
from clearcast.guidance.intake import merge_guidance
from tests.guidance.planted import asked, day, run, table


def test_the_newest_run_that_was_available_is_used():
    runs = run(0.3, "2026-06-10T02:00Z"), run(0.6, "2026-06-10T21:00Z"), run(0.9, "2026-06-10T21:00:01Z")
    assert day(*runs)["index"] == 0.6


def test_a_short_new_run_is_completed_by_an_older_coarser_one():
    morning = run(0.4, "2026-06-10T20:00Z").iloc[:36]
    assert day(run(0.8, hours=6), morning)["index"] == pytest.approx(0.6, abs=0.005)


def test_models_are_averaged_and_one_without_the_whole_day_is_left_out():
    assert day(run(0.4), run(0.8, model="b"), run(0.1, model="c").iloc[:38])["index"] == 0.6


def test_of_three_models_one_far_from_the_others_counts_for_little():
    found = day(run(0.88), run(0.92, model="b"), run(0.2, model="c"))
    assert found["index"] == pytest.approx(0.9, abs=0.01) and found["raw_index"] == pytest.approx(
        2 / 3, abs=1e-3
    )


def test_guidance_that_was_not_renewed_for_two_days_is_old():
    found = day(run(available="2026-06-08T20:00Z"))
    assert np.isnan(found["index"]) and found["old"] and not found["ruled_out"]


def test_the_lead_runs_from_availability_to_the_middle_of_the_day():
    assert day(run())[["lead_h", "age_h", "step_h"]].tolist() == pytest.approx([28, 13, 1], abs=0.05)


def test_six_hour_means_follow_the_clear_sky_smoothly_and_keep_their_energy():
    coarse = run(lambda start: np.where(start.hour < 12, 0.9, 0.4), hours=6)
    outlook, sky = asked(coarse)
    ghi, clear = outlook.quarters["ghi_w_m2"].to_numpy(), sky["ghi_clear_w_m2"].to_numpy()
    assert ghi.reshape(4, 24).mean(axis=1) == pytest.approx(coarse["ghi_w_m2"].iloc[4:8])
    assert np.abs(np.diff(ghi[clear > 200] / clear[clear > 200])).max() < 0.07
    assert not ghi[clear == 0].any()


def test_quarter_hourly_guidance_is_used_as_it_is():
    fine = run(lambda start: np.where(start.minute == 15, 0.2, 0.9), hours=0.25)
    assert asked(fine)[0].quarters["ghi_w_m2"].to_numpy() == pytest.approx(fine["ghi_w_m2"].iloc[96:192])


def test_a_value_that_straddles_midnight_serves_both_days():
    arctic = {"roof": Site(latitude=78, longitude=15, altitude_m=0, timezone="Europe/Oslo")}
    outlook, sky = asked(run(0.5, hours=6, sites=arctic), sites=arctic)
    assert (outlook.quarters["ghi_w_m2"] / sky["ghi_clear_w_m2"]).to_numpy() == pytest.approx(0.5, abs=0.005)


def test_other_columns_are_offered_with_amounts_shared_out_and_sentinels_missing():
    values = run(0.5).assign(precip_mm=2.0, temp_c=-9999.0, wind_m_s=3.0)
    quarters = asked(values.assign(direct_w_m2=values["ghi_w_m2"] / 4))[0].quarters
    assert quarters["precip_mm"].sum() == 48 and (quarters["wind_m_s"] == 3).all()
    assert quarters["temp_c"].isna().all()
    assert quarters["direct_w_m2"].to_numpy() == pytest.approx(quarters["ghi_w_m2"] / 4, abs=0.5)


def test_a_value_that_is_read_again_replaces_the_stored_one():
    stored, again = table(run(0.5), run(0.7, model="b")), table(run(0.9))
    pd.testing.assert_frame_equal(merge_guidance(stored, again), table(run(0.9), run(0.7, model="b")))
