import Foundation

/// A message that the server has not been seen to store.
public struct Unsent: Codable, Identifiable, Sendable {
    /// Its Idempotency-Key.
    public let id: String
    /// Its session's id, or the draft's while there is no session.
    var thread: String
    public var request: QueryengineAPI.SendMessageRequest
    public var refusal: String?

    public var text: String { request.attachmentIds.isEmpty ? request.text : request.text.or(t("Attached files", "附件")) }
}

/// Names a conversation until its first message is stored.
func newDraft() -> String { "draft-" + newID() }

func newID() -> String { UUID().uuidString.lowercased() }

/// Sends messages in order and exactly once, through lost connections and restarts.
@MainActor
final class Outbox {
    private struct Mail: Codable {
        var unsent: [Unsent] = []
        /// The latest drafts, and the sessions that they became.
        var started: [Started] = []
    }

    private struct Started: Codable { let draft, session: String }

    private let server: Server
    private let mail: Kept<Mail>

    init(server: Server, store: any Store) {
        self.server = server
        mail = Kept("outbox", in: store, initial: Mail())
    }

    var unsent: [Unsent] { mail.value.unsent }

    func unsent(in thread: String) -> [Unsent] { unsent.filter { $0.thread == session(of: thread) ?? thread } }

    func session(of thread: String) -> String? { thread.hasPrefix("draft-") ? mail.value.started.last { $0.draft == thread }?.session : thread }

    func add(_ request: QueryengineAPI.SendMessageRequest, to thread: String) throws {
        var message = Unsent(id: newID(), thread: session(of: thread) ?? thread, request: request)
        message.request.sessionId = session(of: thread) ?? ""
        message.request.surface = "mobile"
        try mail.update { $0.unsent.append(message) }
    }

    /// It goes last, so that it cannot change the request of a message that is on its way.
    func retry(_ id: String) throws {
        guard var again = unsent.first(where: { $0.id == id && $0.refusal != nil }) else { return }
        again.refusal = nil
        try mail.update { $0.unsent = $0.unsent.filter { $0.id != id } + [again] }
    }

    func discard(_ id: String) throws { try mail.update { $0.unsent.removeAll { $0.id == id } } }

    func run() async throws {
        while true {
            let next = try await first { unsent.first { $0.refusal == nil } }
            // While the disk is full the message is sent again, which its key makes harmless.
            do { try await deliver(next) } catch { try await backOff(5) }
        }
    }

    private func deliver(_ message: Unsent) async throws {
        do {
            let session = try await persist(passing: { (502...504).contains($0.status) }) { try await send(message) }
            try mail.update { mail in
                mail.unsent.removeAll { $0.id == message.id }
                guard message.thread != session else { return }
                mail.started = mail.started.suffix(20) + [Started(draft: message.thread, session: session)]
                for at in mail.unsent.indices where mail.unsent[at].thread == message.thread {
                    mail.unsent[at].thread = session
                    mail.unsent[at].request.sessionId = session
                }
            }
        } catch let refusal as Refused {
            try Task.checkCancellation()
            try mail.update { mail in
                if let at = mail.unsent.firstIndex(where: { $0.id == message.id }) { mail.unsent[at].refusal = refusal.message }
            }
        }
    }

    /// Hangs up at the first event, which does not cancel the turn.
    private func send(_ message: Unsent) async throws -> String {
        var session: String?
        try await server.stream(QueryengineAPI.QueryEngineService.sendMessage, message.request, headers: ["Idempotency-Key": message.id]) { events in
            session = events.map(\.sessionId).first { !$0.isEmpty }
            return session == nil
        }
        guard let session else { throw Unreachable(reason: "the answer was cut short") }
        return session
    }
}
