import Foundation
import Observation

/// One sign-in's connection, outbox and device.
@MainActor @Observable
public final class Client {
    public let device: Device
    public let navigation: Navigation
    /// Why the phone is not a device, and why it gets no pushes.
    public private(set) var deviceFailure = ""
    public private(set) var pushFailure = ""

    let account: Account
    let server: Server
    let outbox: Outbox
    let phone: any Phone
    let activities: TaskActivities
    let folder: Folder
    private(set) weak var app: AppModel?
    @ObservationIgnored private(set) var jobs: [Task<Void, any Error>] = []

    init(account: Account, server: Server, folder: Folder, app: AppModel) {
        self.account = account
        self.server = server
        self.folder = folder
        self.app = app
        phone = app.phone
        navigation = app.navigation
        outbox = Outbox(server: server, store: folder)
        device = Device(server: server, store: folder, phone: app.phone)
        activities = TaskActivities(server: server, phone: app.phone)
        jobs = [
            Task { try await outbox.run() },
            Task { try await subscribeToPushes() },
            // Only a person who sees the app can consent.
            Task { try await whileVisible { [self] in deviceFailure = await failureOf(device.run) } },
            Task { try await whileVisible { [self] in try await activities.run() } },
        ]
    }

    public var signedInAs: String { joined(account.email, account.organization, account.server, by: "\n") }

    public var visible: Bool { app?.visible ?? false }

    func stop() { jobs.forEach { $0.cancel() } }

    func send(_ request: QueryengineAPI.SendMessageRequest, to thread: String) throws {
        var request = request
        request.deviceId = device.id
        try outbox.add(request, to: thread)
    }

    /// Lets unsent messages and the device's goodbye leave in the seconds before the system suspends the app.
    public func settle() async {
        try? await within(.seconds(20)) { [self] in
            try await until { outbox.unsent.allSatisfy { $0.refusal != nil } }
            try await Task.sleep(for: .seconds(2))
        }
    }

    /// A push has only its notification's id. The inbox shows if that cannot be looked up.
    public func openPush(id: String) async {
        navigation.reset(to: .inbox)
        let latest = try? await server.call(InboxAPI.NotificationService.listNotifications, .init())
        if let found = latest?.notifications.first(where: { $0.id == id }) { open(found) }
    }

    /// What the app has no page for opens in the web app.
    func open(_ notification: InboxAPI.Notification) {
        Task { try await server.call(InboxAPI.NotificationService.markNotificationsRead, .init(ids: [notification.id])) }
        if let page = Page(path: notification.link) { return navigation.open(page) }
        if let url = webLink(server.address + "/" + notification.link.drop { $0 == "/" }) { phone.browse(url) }
    }

    /// Siri's question and its spoken answer. Whatever needs approval waits in the app.
    public func ask(_ question: String, patience: Duration = .seconds(20)) async throws -> String {
        let chat = ChatModel(client: self, thread: newDraft())
        try send(.init(text: question), to: chat.thread)
        let following = Task { await chat.follow() }
        defer { following.cancel() }
        let answer = try? await within(patience) {
            try await first { () -> String? in
                if let refusal = chat.unsent.first?.refusal { return refusal }
                guard let turn = chat.watch.conversation.turns.last else { return nil }
                if turn.tools.contains(where: { $0.question != nil }) { return t("This needs your answer in the app.", "这需要你在应用中确认。") }
                return turn.result == nil ? nil : joined(turn.answer, turn.status, by: "\n")
            }
        }
        if let answer { return answer }
        return chat.session == nil
            ? t("The server is out of reach. Your message will be sent when you open the app.", "无法连接服务器。打开应用后会发送你的消息。")
            : t("It is still working. The answer will be in the app.", "仍在处理，回答会显示在应用中。")
    }

    private func whileVisible(_ work: @escaping @MainActor () async throws -> Void) async throws {
        while true {
            try await until { visible }
            let working = Task { try await work() }
            try? await until { !visible }
            working.cancel()
            _ = await working.result
        }
    }

    private func subscribeToPushes() async throws {
        var sent: Data?
        while true {
            let token = try await first { app?.pushToken == sent ? nil : app?.pushToken }
            sent = token
            let request = InboxAPI.CreatePushSubscriptionRequest(platform: "apns", token: token.map { String(format: "%02x", $0) }.joined(), language: chinese ? "zh" : "en")
            pushFailure = await failureOf { _ = try await persist { try await server.call(InboxAPI.PushService.createPushSubscription, request) } }
        }
    }
}
