import AVFoundation
import FFAICore
import UIKit

@MainActor
final class Camera: NSObject, UIImagePickerControllerDelegate, UINavigationControllerDelegate {
    private let shots = AsyncStream<UIImage>.makeStream()

    func photograph() async throws -> Data {
        guard UIImagePickerController.isSourceTypeAvailable(.camera), await AVCaptureDevice.requestAccess(for: .video) else { throw Declined("the camera is off for this app") }
        let picker = UIImagePickerController()
        picker.sourceType = .camera
        picker.delegate = self
        var top = UIApplication.shared.connectedScenes.compactMap { ($0 as? UIWindowScene)?.keyWindow }.first?.rootViewController
        while let above = top?.presentedViewController { top = above }
        guard let top else { throw Declined("the app is not on the screen") }
        top.present(picker, animated: true, completion: nil)
        defer { withExtendedLifetime(self) { picker.dismiss(animated: true, completion: nil) } }
        for await shot in shots.stream { return shot.shrunk }
        throw Declined("the user took no photograph")
    }

    func imagePickerController(_ picker: UIImagePickerController, didFinishPickingMediaWithInfo info: [UIImagePickerController.InfoKey: Any]) {
        if let shot = info[.originalImage] as? UIImage { shots.continuation.yield(shot) }
        shots.continuation.finish()
    }

    func imagePickerControllerDidCancel(_ picker: UIImagePickerController) { shots.continuation.finish() }
}

extension UIImage {
    /// A JPEG that a model takes. Redrawing also turns it upright and drops its metadata.
    var shrunk: Data {
        let factor = min(1, 2048 / max(size.width, size.height))
        let frame = CGRect(x: 0, y: 0, width: size.width * factor, height: size.height * factor)
        let format = UIGraphicsImageRendererFormat()
        format.scale = 1
        return UIGraphicsImageRenderer(size: frame.size, format: format).jpegData(withCompressionQuality: 0.8) { context in
            UIColor.white.setFill()
            context.fill(frame)
            self.draw(in: frame)
        }
    }
}
