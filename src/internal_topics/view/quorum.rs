//! What is needed to write a metadata log anew: the quorum's control records, and the records that
//! the cluster's state leaves out.

use serde::{Deserialize, Serialize};

use super::fields::Fields;
use crate::format::control::ControlType;
use crate::format::raft::LEADER_CHANGE;
use crate::internal_topics::{Message, Struct, control_type};
use crate::types::{NodeId, Uuid};

/// The type of resource that a topic's setting has.
pub const TOPIC_RESOURCE: i8 = 2;

/// Where a controller listens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Endpoint {
    pub listener: String,
    pub host: String,
    pub port: u16,
}

impl Endpoint {
    /// Reads `LISTENER://host:port`. `None` unless it names a host that others can call.
    pub fn parse(text: &str) -> Option<Self> {
        let (listener, address) = text.trim().split_once("://")?;
        let (host, port) = address.rsplit_once(':')?;
        let host = host.trim_matches(['[', ']']);
        if matches!(host, "" | "0.0.0.0" | "::") || host.contains('$') {
            return None;
        }
        Some(Self {
            listener: listener.to_uppercase(),
            host: host.into(),
            port: port.parse().ok()?,
        })
    }
}

/// A voter of a dynamic quorum, in full.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    pub node: NodeId,
    pub directory: Uuid,
    pub endpoints: Vec<Endpoint>,
}

/// `record` is the value of a control record that lists the voters.
pub fn members(record: &Struct) -> Vec<Member> {
    let kind = control_type(ControlType::KRAFT_VOTERS).expect("the table has VotersRecord");
    let mut members = Vec::new();
    for voter in Fields::new(kind, record).structs("voters") {
        let mut endpoints = Vec::new();
        for endpoint in voter.structs("endpoints") {
            endpoints.push(Endpoint {
                listener: endpoint.text("name"),
                host: endpoint.text("host"),
                port: endpoint.number("port"),
            });
        }
        members.push(Member {
            node: NodeId(voter.number("voterId")),
            directory: voter.id("voterDirectoryId"),
            endpoints,
        });
    }
    members
}

/// The voters that a new leader lists in the first record of its epoch.
pub fn electorate(record: &Struct) -> Vec<NodeId> {
    let kind = control_type(LEADER_CHANGE).expect("the table has LeaderChangeMessage");
    let voters = Fields::new(kind, record).structs("voters");
    let ids = voters.iter().map(|voter| NodeId(voter.number("voterId")));
    ids.collect()
}

/// A thing of which only the newest record counts. A snapshot lists them in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Migration,
    Controller(NodeId),
    /// A setting of anything but a topic: the type and the name of the resource, and the key.
    Setting(i8, String, String),
    /// The type and the name of each part of the client, and the key.
    Quota(Vec<(String, Option<String>)>, String),
    Acl(Uuid),
    /// A user and a SCRAM mechanism.
    Credential(String, i8),
    Token(String),
}

/// What a record does to its subject.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Sets(Subject),
    Removes(Subject),
}

impl Effect {
    /// `None` for a record about topics, brokers, features or producer ids.
    pub fn of(message: &Message) -> Option<Self> {
        let fields = Fields::new(message.kind, &message.data);
        let controller = || Subject::Controller(NodeId(fields.number("controllerId")));
        let credential = || Subject::Credential(fields.text("name"), fields.number("mechanism"));
        Some(match message.kind.name {
            "ZkMigrationStateRecord" => Self::Sets(Subject::Migration),
            "RegisterControllerRecord" => Self::Sets(controller()),
            "UnregisterControllerRecord" => Self::Removes(controller()),
            "ConfigRecord" => return setting(fields),
            "ClientQuotaRecord" => quota(fields),
            "AccessControlEntryRecord" => Self::Sets(Subject::Acl(fields.id("id"))),
            "RemoveAccessControlEntryRecord" => Self::Removes(Subject::Acl(fields.id("id"))),
            "UserScramCredentialRecord" => Self::Sets(credential()),
            "RemoveUserScramCredentialRecord" => Self::Removes(credential()),
            "DelegationTokenRecord" => Self::Sets(Subject::Token(fields.text("tokenId"))),
            "RemoveDelegationTokenRecord" => Self::Removes(Subject::Token(fields.text("tokenId"))),
            _ => return None,
        })
    }
}

fn setting(fields: Fields) -> Option<Effect> {
    let resource_type = fields.number("resourceType");
    if resource_type == TOPIC_RESOURCE {
        return None;
    }
    let resource = fields.text("resourceName");
    let subject = Subject::Setting(resource_type, resource, fields.text("name"));
    Some(match fields.nullable_text("value") {
        Some(_) => Effect::Sets(subject),
        None => Effect::Removes(subject),
    })
}

fn quota(fields: Fields) -> Effect {
    let mut client = Vec::new();
    for part in fields.structs("entity") {
        client.push((part.text("entityType"), part.nullable_text("entityName")));
    }
    client.sort();
    let subject = Subject::Quota(client, fields.text("key"));
    if fields.flag("remove") {
        Effect::Removes(subject)
    } else {
        Effect::Sets(subject)
    }
}

/// What a value in `__transaction_state` shows of the cluster that wrote it.
pub struct TransactionTraces {
    /// The highest of the producer ids in it.
    pub producer_id: i64,
    /// The lowest level of `transaction.version` at which it can have been written.
    pub level: i16,
}

impl TransactionTraces {
    /// `message` is a value in `__transaction_state`.
    pub fn of(message: &Message) -> Self {
        let fields = Fields::new(message.kind, &message.data);
        let current: i64 = fields.number("producerId");
        let of_client: i16 = fields.number("clientTransactionVersion");
        Self {
            producer_id: current.max(fields.number("nextProducerId")),
            // Version 1 of the value came with level 1.
            level: message.version.min(1).max(of_client.min(2)),
        }
    }
}
