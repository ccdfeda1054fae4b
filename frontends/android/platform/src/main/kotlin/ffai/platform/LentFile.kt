package ffai.platform

import android.content.ContentProvider
import android.content.ContentValues
import android.content.Context
import android.database.Cursor
import android.database.MatrixCursor
import android.net.Uri
import android.os.ParcelFileDescriptor
import android.provider.OpenableColumns
import android.webkit.MimeTypeMap
import java.io.File
import java.util.UUID

/** Lends another app one private file at a time, so that nothing reaches the gallery or shared storage. */
class LentFile : ContentProvider() {
    override fun onCreate() = true

    override fun getType(uri: Uri) =
        MimeTypeMap.getSingleton().getMimeTypeFromExtension(uri.lastPathSegment.orEmpty().substringAfterLast('.').lowercase()) ?: "application/octet-stream"

    override fun openFile(uri: Uri, mode: String): ParcelFileDescriptor = ParcelFileDescriptor.open(file(requireContext(), uri), ParcelFileDescriptor.parseMode(mode))

    override fun query(uri: Uri, columns: Array<String>?, where: String?, arguments: Array<String>?, order: String?): Cursor {
        val known = mapOf(OpenableColumns.DISPLAY_NAME to uri.lastPathSegment, OpenableColumns.SIZE to file(requireContext(), uri).length())
        val asked = columns ?: known.keys.toTypedArray()
        return MatrixCursor(asked).apply { addRow(asked.map { known[it] }) }
    }

    override fun insert(uri: Uri, values: ContentValues?): Uri? = null

    override fun update(uri: Uri, values: ContentValues?, where: String?, arguments: Array<String>?) = 0

    override fun delete(uri: Uri, where: String?, arguments: Array<String>?) = 0

    internal companion object {
        /** Ends the last loan. The name is only shown: a random id is the name on disk. */
        fun next(context: Context, name: String): Uri {
            clear(context)
            folder(context).mkdirs()
            return Uri.parse("content://${context.packageName}.lent/${UUID.randomUUID()}").buildUpon().appendPath(name).build()
        }

        fun file(context: Context, uri: Uri) = File(folder(context), UUID.fromString(uri.pathSegments[0]).toString())

        fun clear(context: Context) = folder(context).deleteRecursively()

        private fun folder(context: Context) = File(context.cacheDir, "lent")
    }
}
