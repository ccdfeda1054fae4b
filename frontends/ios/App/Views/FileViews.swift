import FFAICore
import PhotosUI
import QuickLook
import SwiftUI
import UniformTypeIdentifiers

/// Files of a message or a tool. Each opens in the system's viewer, which can also share and save it.
struct FileButtons: View {
    let files: [ChatFile]
    @Environment(Client.self) private var client
    @State private var attempt = Attempt()
    @State private var opened: URL?

    var body: some View {
        if !files.isEmpty {
            VStack(alignment: .leading) {
                ForEach(files, id: \.id) { file in
                    Button(file.name, systemImage: "doc") { attempt { opened = try await client.fetch(file) } }.buttonStyle(.bordered).disabled(attempt.busy)
                }
                Problem(attempt.failure)
            }
            .quickLookPreview($opened)
        }
    }
}

struct AttachButton: View {
    let model: ChatModel
    @State private var choosingPhotos = false
    @State private var choosingFiles = false
    @State private var photos: [PhotosPickerItem] = []

    var body: some View {
        Menu {
            Button(t("Photos", "照片"), systemImage: "photo") { choosingPhotos = true }
            Button(t("Files", "文件"), systemImage: "doc") { choosingFiles = true }
        } label: {
            Label(t("Attach files", "添加附件"), systemImage: "paperclip").labelStyle(.iconOnly)
        }
        .disabled(model.attaching.busy)
        .photosPicker(isPresented: $choosingPhotos, selection: $photos, maxSelectionCount: 20, matching: .images)
        .onChange(of: photos) {
            guard !photos.isEmpty else { return }
            model.attach(photos.map { photo in Picked(name: "photo.jpg") { try jpeg(await photo.loadTransferable(type: Data.self)) } })
            photos = []
        }
        .fileImporter(isPresented: $choosingFiles, allowedContentTypes: [.data], allowsMultipleSelection: true) { chosen in
            model.attaching.now { model.attach(try chosen.get().map { picked($0) }) }
        }
    }
}

private func picked(_ url: URL) -> Picked {
    let type = UTType(filenameExtension: url.pathExtension)
    let isPicture = type?.conforms(to: .image) == true && type != .svg
    return Picked(name: isPicture ? url.deletingPathExtension().lastPathComponent + ".jpg" : url.lastPathComponent) {
        let lent = url.startAccessingSecurityScopedResource()
        defer { if lent { url.stopAccessingSecurityScopedResource() } }
        if try url.resourceValues(forKeys: [.fileSizeKey]).fileSize ?? 0 > Picked.mostBytes { throw Unattachable.tooLarge }
        let content = try Data(contentsOf: url)
        return try isPicture ? jpeg(content) : content
    }
}

private func jpeg(_ content: Data?) throws -> Data {
    guard let content, let picture = UIImage(data: content) else { throw Unattachable.unreadable }
    return picture.shrunk
}
