"""An architecture as the manifest records it."""

import hashlib

from fusewise.model.manifest import ArchitectureRecord, MemberRecord
from fusewise_training.architecture import Architecture, Member
from fusewise_training.features.table import Layout


def graph_name(member: Member) -> str:
    return f"members/{_digest((member.name, member.view, member.learns_from, member.present))}"


def joint_name(architecture: Architecture) -> str:
    """Of the one graph that holds all its members."""
    return f"joint/{_digest(architecture.name)}"


def record_of(architecture: Architecture, layout: Layout) -> ArchitectureRecord:
    members = tuple(
        MemberRecord(member.name, graph_name(member), layout.sensors_of(member.view), member.specialist_for)
        for member in architecture.members
    )
    return ArchitectureRecord(
        architecture.name, members, f"fusers/{_digest(architecture.name)}", architecture.fuser.maskable
    )


def _digest(thing: object) -> str:
    """Names are the user's text, which is kept out of paths."""
    return hashlib.sha256(repr(thing).encode()).hexdigest()[:10]
