"""The times and angles by which a session is judged.

A clinic's choices are in `settings`, and what depends on the model is in its card.
"""

# How long a state must show before it counts: longer than a blink for tired, and than a spoken
# word for those that speech imitates. Pain's is a setting.
HOLD_S = {
    "strained": 0.7,
    "tired": 1.0,
    "neutral": 0.5,
    "happy": 0.5,
    "sad": 1.0,
    "surprised": 0.8,
    "angry": 1.0,
}
RELEASE_S = 1.0  # Pain that eases for less than this is still one episode.
BRIDGE_S = 1.0  # A state outlasts a gap of this length in which the face cannot be read.

# In video, this fraction of `Settings.pain_index` is pain too, if it is held for longer:
SUSTAINED_INDEX_FRACTION = 0.85
SUSTAINED_TIME_WEIGHT = 0.4  # its time counts so much towards `Settings.pain_hold_s`.

WINCE_S = 0.19  # Shorter than this, pain cannot be told from a blink.
WINCE_BREAK_S = 0.15  # A wince goes on through a break this short.
WINCES = 3  # So many, each within
WINCE_SERIES_S = 30.0  # this time of the last, raise an alert,
WINCE_QUIET_S = 60.0  # and a series that goes on raises another after this time.

DISCOMFORT_RELEASE_S = 0.5  # Discomfort that has been held continues through a break this short,
DISCOMFORT_MAX_GAP_S = 2.0  # and through this much time without a frame of the face.

BLINK_S = 0.5  # Eyes shut for less than this are a blink, which PERCLOS leaves out.
SIGN_BREAK_S = 0.25  # A sign of fatigue goes on through a break this short.
HEAD_DROP_S = 1.0
YAWN_WINDOW_S = 300.0

LEAST_REST_S = 0.5  # Calm frames make a baseline only if they add up to this without a longer gap.

FROZEN_S = 4.0  # A picture that stays the same for longer comes from a dead camera.

# So many successive images that are each repeated for equally long come from a slower source.
MIN_CADENCE_COUNT, CADENCE_TOLERANCE_S = 4, 0.11

# "No pain" allows an unread stretch of this share of the bout, within these bounds.
UNREAD_SHARE, LEAST_UNREAD_S, MOST_UNREAD_S = 0.1, 2.0, 10.0
MAX_SAMPLE_INTERVAL_S = 0.4  # An episode of pain fits between samples that are further apart.
SAMPLE_COVERAGE_S = 0.1  # The observed time after a sample that no other follows so soon.
MAX_REPEAT_S = 2.0  # A face whose pixels stay the same for longer is not live.

AFTERMATH_S = 3.0  # Pain that begins in a pause this soon after a bout is that bout's.
HANDOVER_S = 1.0  # Pain that begins this early in a bout may come from the one before.
SPILL_S = 0.25  # Pain that reaches no further into a later bout says nothing about it.

LOOKING_AWAY_DEG = 25
WORTH_ADVICE = 0.1  # The share of the time that a problem must take to be warned of.

# Distances between looks, where about 1 is a stranger's.
SAME_LOOK = 0.35  # Within this, two tracks are one person's.
OTHER_LOOK = 0.5  # Beyond this they are two people's,
OTHER_LOOK_IN_PLACE = 0.56  # or beyond this if one came where the other left.
UNKNOWN_LOOK = 0.45  # Stands in when two tracks could not be compared,
OTHER_SIZE = 2.0  # unless one face is so many times as large, and elsewhere.
IN_PLACE = 1.0  # In sides of the face.
PLACES_KEPT = 8  # So many places that faces have left are remembered.
# Of looks that may be one person's, theirs is the first that was plain to see for so long, or for
# this share of the longest. Live, any that was more than a glimpse will do.
KNOWN_S, KNOWN_SHARE, GLIMPSE_S = 20.0, 0.25, 0.4
OVERLAP_S = 0.5  # A track that has slipped off its face may outlive the next one's start by this.

# A picture is told from a person by samples of its place and its action units.
SAMPLE_S = 0.24
MOVE_SIDES, MOVE_PX, MOVE_UNITS = 0.015, 1.5, 0.4  # More than a still face wavers by.
LEAST_MOVES, MOVING_SHARE = 3, 0.04  # A person moves so often, in so many of the samples,
CLEAR_STATE = 0.7  # or shows two states with this probability.
STILL_S = 2.0  # It takes so long to know that a face does not move,
RIGID_S = 20.0  # and so long that one which only shifts, as before a shaking camera, never blinks.

STATIC_CHANGE_FRACTION = 0.1  # A picture whose pixels change in fewer samples cannot be a person.

CANDIDATE_TIME_FRACTION = 0.4  # A face in view for this much of the patient's time could be theirs.
TINY_PRESENCE = 0.25  # Time counts so much for a face that is too small to read,
HIDDEN_PRESENCE = 0.5  # and in choosing the patient, so much for one that is rigid or never read.
PERSON_S = 0.25  # A face that could be read for no longer is not listed.
CLOSE_PRESENCE = 0.6  # With this share of the patient's presence, another may be the patient.
TOGETHER_S = 0.5  # Live, those who come within this time of the first came together.
WORTH_SETTLING_S = 0.9  # An unsure face that is read for so long is warned of.
OUTSTAYS = 4.0  # Live, one with so many times the patient's presence may be the patient after all.
LIVE_TRACKS = 60  # Live, this many of the tracks that have ended are kept, the longest.


def longest_step_s(fps: float | None) -> float:
    """The longest time that one frame stands for. The rest of a longer gap was not seen."""
    return max(BRIDGE_S, 1.5 / fps) if fps else BRIDGE_S
