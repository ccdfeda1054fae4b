import Foundation
import Testing
#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

@testable import FFAICore

typealias Sessions = QueryengineAPI.QueryEngineService

/// Stands in for the operating system, and notes what it was asked.
@MainActor
final class NotingPhone: Phone {
    let name = "Test phone"
    var noted: [String] = []
    var shown: [String: TaskActivity] = [:]
    var photo: @MainActor () async throws -> Data = { throw Declined("the user took no photograph") }
    var activeTaskIds: [String] { shown.values.filter { !$0.ended }.map(\.id) }

    func photograph() async throws -> Data {
        noted.append("photograph")
        return try await photo()
    }

    func locate() -> Place {
        noted.append("locate")
        return Place(latitude: 31.25, longitude: 121.5, accuracyMeters: 15)
    }

    func readClipboard() -> String { "copied text" }
    func writeClipboard(_ text: String) { noted.append("write " + text) }
    func notify(title: String, body: String) { noted.append("notify " + title) }
    func browse(_ url: URL) { noted.append("browse " + url.absoluteString) }
    func show(_ activity: TaskActivity) { shown[activity.id] = activity }
    func clearLockScreen() { shown = [:] }
}

/// A new organisation on the real server that scripts/mobile-test.sh starts, and a phone's network to it.
@MainActor
final class Stage {
    let made: JSON
    let phone = NotingPhone()
    let home = FileManager.default.temporaryDirectory.appendingPathComponent("ffai-phone-" + newID())
    private let control: String
    private(set) var app: AppModel?
    private var screens: [Task<Void, Never>] = []

    init() async throws {
        control = try #require(ProcessInfo.processInfo.environment["FFAI_STAGE"], "these tests need a server: run `make test-mobile`")
        made = try await post(control + "/phones")
    }

    /// The same user elsewhere, whose network never fails.
    var elsewhere: Server { Server(address: made.text("directUrl"), key: made.text("key")) }

    func kill() {
        screens.forEach { $0.cancel() }
        app?.disconnect()
    }

    /// Kills the app if it runs, and starts it on the same files.
    func launch() -> AppModel {
        kill()
        let next = AppModel(secrets: Folder(home.appendingPathComponent("secrets")), folder: Folder(home.appendingPathComponent("files")), phone: phone)
        app = next
        return next
    }

    func signedIn() throws -> Client {
        let app = launch()
        try app.enter(Account(server: made.text("url"), key: made.text("key"), userId: "user"))
        return try #require(app.client)
    }

    func show(_ visible: Bool) { app?.visible = visible }

    func onScreen(_ work: @escaping @MainActor () async -> Void) { screens.append(Task { await work() }) }

    /// Opens a new chat, and sends its first message.
    func chat(_ client: Client, _ text: String) -> ChatModel {
        let chat = ChatModel(client: client, thread: newDraft())
        chat.text = text
        chat.send()
        onScreen(chat.follow)
        return chat
    }

    /// What another client sees, once it is so.
    @discardableResult
    func seen(in session: String?, _ holds: (Conversation) -> Bool) async throws -> Conversation {
        let (watch, id) = (Watch(), try #require(session))
        onScreen { [elsewhere] in try? await watch.follow(session: id, on: elsewhere) }
        try await until { holds(watch.conversation) }
        return watch.conversation
    }

    /// Cuts the phone's connections, and returns how many have been cut since the last call.
    @discardableResult
    func network(_ state: String) async throws -> Int { Int(try await post("\(control)/phones/\(made.text("id"))/\(state)").plain) ?? 0 }

    /// Returns a message that the model answers with these steps.
    func script(_ steps: String...) async throws -> String {
        let message = "Do " + newID()
        try await post(control + "/script", #"{"when": "\#(message)", "steps": [\#(steps.joined(separator: ","))]}"#)
        return message
    }

    func release(_ gate: String) async throws { try await post(control + "/release/" + gate) }

    /// The model's "prompts" or the tools' "calls" that mention a text.
    func reached(_ what: String, with text: String) async throws -> [JSON] { try await post(control + "/seen").list(what).filter { $0.encoded.contains(text) } }

    @discardableResult
    func api(_ path: String, _ body: String, as key: String = "key") async throws -> JSON { try await post(made.text("directUrl") + path, body, key: made.text(key)) }
}

@discardableResult
private func post(_ url: String, _ body: String = "{}", key: String = "") async throws -> JSON {
    var request = URLRequest(url: try #require(URL(string: url)))
    request.httpMethod = "POST"
    request.httpBody = Data(body.utf8)
    request.allHTTPHeaderFields = ["Authorization": "Bearer " + key, "Content-Type": "application/json"]
    var (answer, status) = (Data(), 0)
    for try await part in Transport.send(request) { (answer, status) = (answer + part.bytes, part.status) }
    let text = String(decoding: answer, as: UTF8.self)
    try #require(status == 200, "\(url): \(text)")
    return JSON(parsing: text) ?? .null
}

@MainActor
func staged(_ test: @escaping @MainActor (Stage) async throws -> Void) async throws {
    let stage = try await Stage()
    defer {
        stage.kill()
        try? FileManager.default.removeItem(at: stage.home)
    }
    do {
        try await within(.seconds(90)) { try await test(stage) }
    } catch is CancellationError {
        let client = stage.app?.client
        let state: [Any?] = [client?.deviceFailure, client?.device.online, client?.device.calls, client?.device.consents.question, client?.outbox.unsent, stage.phone.noted]
        Issue.record("It hung. The device's failure, presence, calls and question, the outbox, and what the phone did: \(state.map { $0 ?? "none" })")
    }
}

@MainActor
func eventually(_ holds: @MainActor () async throws -> Bool) async throws {
    while try await !holds() { try await Task.sleep(for: .milliseconds(20)) }
}

func calling(_ tool: String, _ input: String) -> String { #"{"calls": [{"tool": "\#(tool)", "input": \#(input)}]}"# }

extension ChatModel {
    func finished() async throws -> Turn { try await first { watch.conversation.turns.last.flatMap { $0.result == nil ? nil : $0 } } }

    func asked() async throws -> RequestModel { card(for: try await first { watch.conversation.openRequests.first }) }
}

extension Conversation {
    var said: [String] { turns.flatMap(\.items).compactMap { if case .user(let event) = $0.content { event.content } else { nil } } }
}
