import Foundation

public typealias ChatFile = ChatAPI.Attachment

/// A file that the user chose. It is read only when its upload begins.
public struct Picked: Sendable {
    public static let mostBytes = 64 << 20

    let name: String
    let read: @Sendable () async throws -> Data

    public init(name: String, read: @escaping @Sendable () async throws -> Data) { (self.name, self.read) = (name, read) }
}

public struct Unattachable: LocalizedError {
    public let errorDescription: String?

    public static var tooLarge: Self { Self(errorDescription: t("A file may have 64 MB.", "文件不能超过 64 MB。")) }
    public static var unreadable: Self { Self(errorDescription: t("The file cannot be read.", "无法读取此文件。")) }
    static var tooMany: Self { Self(errorDescription: t("A message may have 20 files.", "每条消息最多可带 20 个文件。")) }
}

extension Client {
    /// Downloads a file for the system's viewer. Only the latest stays on the phone, until the user signs out.
    public func fetch(_ file: ChatFile) async throws -> URL {
        let content = try await server.download(file)
        guard app?.client === self else { throw CancellationError() }
        let opened = Folder(folder.url.appendingPathComponent("opened"))
        // Its end tells its type, and a name has at most 255 bytes.
        let name = String(String.UnicodeScalarView(file.name.replacingOccurrences(of: "/", with: "_").unicodeScalars.suffix(60)))
        try opened.clear()
        try opened.write(name, content)
        return opened.url.appendingPathComponent(name)
    }
}
