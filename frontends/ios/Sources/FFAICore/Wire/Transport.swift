import Foundation
#if canImport(FoundationNetworking)
import FoundationNetworking
#endif

/// Hands over an answer's bytes as they arrive. It uses a delegate, since Linux lacks `URLSession.bytes`.
final class Transport: NSObject, URLSessionDataDelegate, @unchecked Sendable {
    typealias Parts = AsyncThrowingStream<(status: Int, bytes: Data), any Error>

    private static let delegate = Transport()
    private static let session: URLSession = {
        let configuration = URLSessionConfiguration.ephemeral
        // Each request sets its own, which is no longer.
        configuration.timeoutIntervalForRequest = 150
        configuration.httpMaximumConnectionsPerHost = 16
        configuration.httpShouldSetCookies = false
        configuration.urlCache = nil
        return URLSession(configuration: configuration, delegate: delegate, delegateQueue: nil)
    }()

    private let lock = NSLock()
    private var readers: [Int: Parts.Continuation] = [:]

    /// The last part is empty. Dropping the stream, or cancelling its reader, hangs up.
    static func send(_ request: URLRequest) -> Parts {
        let (parts, reader) = Parts.makeStream()
        let task = session.dataTask(with: request)
        delegate.lock.withLock { delegate.readers[task.taskIdentifier] = reader }
        task.resume()
        reader.onTermination = { if case .cancelled = $0 { task.cancel() } }
        return parts
    }

    func urlSession(_ session: URLSession, dataTask: URLSessionDataTask, didReceive data: Data) {
        lock.withLock { readers[dataTask.taskIdentifier] }?.yield((dataTask.status, data))
    }

    func urlSession(_ session: URLSession, task: URLSessionTask, didCompleteWithError error: (any Error)?) {
        let reader = lock.withLock { readers.removeValue(forKey: task.taskIdentifier) }
        if error == nil { reader?.yield((task.status, Data())) }
        reader?.finish(throwing: error.map { Unreachable(reason: $0.localizedDescription) })
    }

    /// The key goes to no other address.
    func urlSession(
        _ session: URLSession, task: URLSessionTask, willPerformHTTPRedirection response: HTTPURLResponse,
        newRequest request: URLRequest, completionHandler: @escaping @Sendable (URLRequest?) -> Void
    ) {
        completionHandler(nil)
    }
}

extension URLSessionTask {
    fileprivate var status: Int { (response as? HTTPURLResponse)?.statusCode ?? 0 }
}
