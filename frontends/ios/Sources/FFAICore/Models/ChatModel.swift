import Foundation
import Observation

@MainActor @Observable
public final class ChatModel {
    private typealias Service = QueryengineAPI.QueryEngineService

    public let watch = Watch()
    public let attempt = Attempt()
    public let attaching = Attempt()
    public var text = ""
    /// Uploaded, and to go with the next message.
    public private(set) var attached: [ChatFile] = []
    public private(set) var title = ""
    /// Why the conversation cannot be followed.
    public private(set) var failure = ""
    let thread: String
    private let client: Client

    public init(client: Client, thread: String) {
        self.client = client
        self.thread = thread
    }

    public var session: String? { client.outbox.session(of: thread) }
    public var unsent: [Unsent] { client.outbox.unsent(in: thread) }
    public var canSend: Bool { !attaching.busy && !(text.trimmed.isEmpty && attached.isEmpty) }
    private var id: String { session ?? "" }
    private var server: Server { client.server }

    public func follow() async {
        failure = ""
        failure = await failureOf { try await watch.follow(session: first { session }, on: server) }
    }

    public func loadTitle() async {
        if let session, let found = try? await server.call(Service.getSession, .init(sessionId: session)) { title = found.title }
    }

    /// The text stays in the composer unless it is safely in the outbox.
    public func send() {
        guard canSend else { return }
        attempt.now {
            try client.send(.init(text: text.trimmed, attachmentIds: attached.map(\.id)), to: thread)
            (text, attached) = ("", [])
        }
    }

    /// It stops at the first that fails, and keeps those before it.
    public func attach(_ files: [Picked]) {
        attaching { [self] in
            guard attached.count + files.count <= 20 else { throw Unattachable.tooMany }
            for file in files {
                let stored = try await server.upload(name: file.name, file.read())
                attached.append(stored)
            }
        }
    }

    public func detach(_ file: ChatFile) { attached.removeAll { $0.id == file.id } }

    public func retry(_ message: Unsent) { attempt.now { try client.outbox.retry(message.id) } }

    public func discard(_ message: Unsent) { attempt.now { try client.outbox.discard(message.id) } }

    public func copy(_ turn: Turn) { client.phone.writeClipboard(turn.answer) }

    public func stop() { request(Service.cancelTurn, .init(sessionId: id, turnId: watch.conversation.runningTurn?.id ?? "")) }

    public func stop(_ task: QueryengineAPI.Task) { request(QueryengineAPI.TaskService.stopTask, .init(sessionId: id, taskId: task.id)) }

    /// The same rating again takes it back.
    public func rate(_ turn: Turn, _ rating: String) { request(Service.rateTurn, .init(sessionId: id, turnId: turn.id, rating: turn.rating == rating ? "none" : rating)) }

    public func save(display surfaceId: String) { request(Service.saveDisplay, .init(sessionId: id, surfaceId: surfaceId)) }

    public func erase() {
        attempt { [self] in
            try await server.call(Service.eraseSession, .init(sessionId: id))
            client.navigation.pages.removeAll { $0 == .chat(thread: thread) }
        }
    }

    public func card(for request: Event) -> RequestModel {
        RequestModel(request) { [server, id] decision, reason, answers in
            try await server.call(Service.answerPermission, .init(sessionId: id, toolUseId: request.toolUseId, decision: decision, reason: reason, answers: answers))
        }
    }

    public func host(of surfaceId: String) -> DisplayHost {
        DisplayHost(server: server, source: .init(sessionId: id, surfaceId: surfaceId)) { [self] path, values in
            attempt.now { try client.send(.init(action: .init(surfaceId: surfaceId, path: path, values: values)), to: thread) }
        }
    }

    private func request<In, Out>(_ route: Route<In, Out>, _ input: In) { attempt { [server] in try await server.call(route, input) } }
}

/// What a display needs from where it is shown.
@MainActor
public struct DisplayHost {
    let server: Server
    let source: TooldispatchAPI.DrawChartRequest
    /// Presses a button, or submits a form. An artifact's controls are off.
    public var act: (@MainActor (_ path: [String], _ values: String) -> Void)?

    /// A PNG.
    public func chart(at path: [String]) async throws -> Data {
        var request = source
        request.path = path
        return Data(base64Encoded: try await server.call(TooldispatchAPI.PictureService.drawChart, request).image) ?? Data()
    }
}
