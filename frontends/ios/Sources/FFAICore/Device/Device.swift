import Foundation
import Observation

/// The phone's side of the `client:` track, as docs/devices.md describes it.
@MainActor @Observable
public final class Device {
    private typealias Service = TooldispatchAPI.DeviceService
    private static let longestOutput = 200_000
    static let file = "device"

    let id: String
    public let consents: Consents
    public private(set) var online = false
    private(set) var calls: [TooldispatchAPI.DeviceCall] = []
    private let server: Server
    private let phone: any Phone

    init(server: Server, store: any Store, phone: any Phone) {
        self.server = server
        self.phone = phone
        consents = Consents(store: store)
        let kept = Kept(Self.file, in: store, initial: newID())
        try? kept.update { _ in }
        id = kept.value
    }

    /// Serves calls through any loss of the connection, until it is cancelled, or refused as removed.
    func run() async throws {
        // Only this process has the id, so what replaced it is an earlier attachment of its own that arrived late.
        try await persist(passing: { $0.status == 409 }) { try await attachAndServe() }
    }

    private func attachAndServe() async throws {
        let declaration = TooldispatchAPI.AttachDeviceRequest(id: id, name: phone.name.cut(to: 100), surface: "mobile", platform: "ios", capabilities: PhoneTool.allCases.map(\.capability))
        let connection = try await persist { try await server.call(Service.attachDevice, declaration) }.connection
        var serving: [String: Task<Void, Never>] = [:]
        defer {
            serving.values.forEach { $0.cancel() }
            (online, calls) = (false, [])
            // Failing this, the server notices within a minute.
            Task { try await server.call(Service.detachDevice, .init(id: id, connection: connection)) }
        }
        var cursor = ""
        while true {
            let heard = try await persist(onFailure: { (cursor, online) = ("", false) }) {
                try await server.call(Service.pollDevice, .init(id: id, connection: connection, cursor: cursor))
            }
            (cursor, online, calls) = (heard.cursor, true, heard.calls)
            for gone in Set(serving.keys).subtracting(calls.map(\.id)) { serving.removeValue(forKey: gone)?.cancel() }
            for call in calls where serving[call.id] == nil { serving[call.id] = Task { await serve(call, connection) } }
        }
    }

    private func serve(_ call: TooldispatchAPI.DeviceCall, _ connection: String) async {
        let say: Say = { [self] status, output, image in
            let kept = output.cut(to: Self.longestOutput)
            let answer = TooldispatchAPI.AnswerDeviceCallRequest(
                id: id, callId: call.id, connection: connection, status: status,
                output: kept == output ? output : kept + "\n[the rest is cut]", image: image?.base64EncodedString() ?? "")
            try await persist { try await server.call(Service.answerDeviceCall, answer) }
        }
        do {
            try await conduct(call, say)
        } catch {
            try? await say("unknown", "the server did not take its answer: " + error.localizedDescription, nil)
        }
    }

    private typealias Say = @MainActor (_ status: String, _ output: String, _ image: Data?) async throws -> Void

    private func conduct(_ call: TooldispatchAPI.DeviceCall, _ say: Say) async throws {
        if call.start { return try await say("unknown", "the app restarted while it was running", nil) }
        guard let tool = PhoneTool(rawValue: call.tool) else { return try await say("failed", "this phone does not have that tool", nil) }
        guard let input = JSON(parsing: call.input) else { return try await say("failed", "the app restarted before it ran", nil) }
        var given = Consents.Answer.always
        // A notification is meant for such work, and takes nothing from the phone.
        let unattended = call.unattended && tool != .notify
        if !consents.covers(tool, unattended: unattended) {
            try await say("asking", "", nil)
            given = try await consents.ask(tool, detail: tool.detail(input), unattended: unattended)
        }
        if given == .refuse { return try await say("refused", "the user did not consent", nil) }
        try await say("accepted", "", nil)
        try await until { calls.contains { $0.id == call.id && $0.start } }
        if given == .always && !consents.remembered.contains(tool) { return try await say("refused", "the user revoked their consent", nil) }
        let outcome: (output: String, image: Data?)
        do {
            outcome = try await tool.run(input, on: phone)
        } catch let declined as Declined {
            return try await say("refused", declined.reason, nil)
        } catch {
            return try await say("failed", error.localizedDescription, nil)
        }
        try await say("succeeded", outcome.output, outcome.image)
    }
}
