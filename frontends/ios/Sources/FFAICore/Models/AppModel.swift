import Foundation
import Observation

/// Everything that outlives a screen. There is one in a process.
@MainActor @Observable
public final class AppModel {
    public struct Approval: Sendable {
        public let code: String
        public let page: URL
    }

    public let phone: any Phone
    public let navigation = Navigation()
    public let signingIn = Attempt()
    /// What the user is to approve in their browser.
    public private(set) var approval: Approval?
    public private(set) var client: Client?
    /// The system sets these two.
    public var visible = false
    public var pushToken: Data?

    private let account: Kept<Account>
    private let folder: Folder

    public init(secrets: any Store, folder: Folder, phone: any Phone) {
        self.folder = folder
        self.phone = phone
        account = Kept("account", in: secrets, initial: Account())
        // The keychain outlasts deleting the app, and the folder does not.
        if folder.read(Device.file) == nil && !account.value.key.isEmpty { try? account.update { $0 = Account(server: $0.server) } }
        if !account.value.key.isEmpty { connect() }
    }

    public var lastServer: String { account.value.server }

    public func signIn(at address: String) {
        signingIn { [self] in
            defer { approval = nil }
            try enter(await Server.at(address).signIn(deviceName: phone.name.cut(to: 100)) { code, page in
                approval = webLink(page).map { Approval(code: code, page: $0) }
                if let approval { phone.browse(approval.page) }
            })
        }
    }

    /// Unsent messages and consents survive an expired session, but only for the same person.
    func enter(_ next: Account) throws {
        // Two clients would both send the outbox, and take the device from each other.
        disconnect()
        if (account.value.server, account.value.userId) != (next.server, next.userId) {
            try folder.clear()
            navigation.reset()
        }
        try account.update { $0 = next }
        connect()
    }

    /// The key is forgotten even if the server is away.
    public func signOut() async throws {
        guard let server = client?.server else { return }
        try folder.clear()
        try account.update { $0 = Account(server: $0.server) }
        disconnect()
        _ = try? await server.call(DirectoryAPI.SignOnService.signOut, .init())
    }

    private func connect() {
        let entered = account.value
        let server = Server(address: entered.server, key: entered.key) { [weak self] in await self?.expire(entered) }
        client = Client(account: entered, server: server, folder: folder, app: self)
    }

    private func expire(_ ended: Account) {
        guard account.value == ended else { return }
        try? account.update { $0.key = "" }
        disconnect()
    }

    func disconnect() {
        client?.stop()
        client = nil
        phone.clearLockScreen()
    }
}

/// Other schemes would let a model's link start another app.
public func webLink(_ text: String) -> URL? { URL(string: text).flatMap { ["http", "https"].contains($0.scheme?.lowercased()) ? $0 : nil } }
